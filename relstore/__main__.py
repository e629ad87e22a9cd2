from relstore.cli import main

main(prog_name="relstore")
