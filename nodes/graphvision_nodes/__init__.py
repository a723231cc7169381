"""The built-in models. The engine finds them as it finds any other plug-in."""
