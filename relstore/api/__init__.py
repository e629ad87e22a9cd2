"""What Python programs call. The command line and the expressions are thin over it."""
