"""The command line: one module for each subcommand, which parses, makes one call and prints."""
