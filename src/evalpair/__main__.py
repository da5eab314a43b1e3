from evalpair.cli import main

main()
