from editrank.cli import main

main()
