"""Running a pipeline over files, into a folder of results."""
