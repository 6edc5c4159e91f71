"""The `hyperloom` command: arguments and printing."""
