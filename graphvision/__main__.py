from graphvision.cli.app import main

main()
