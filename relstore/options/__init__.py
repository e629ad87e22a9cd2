"""Each option, declared once. Nothing here imports anything heavy, so that `--help` stays quick."""
