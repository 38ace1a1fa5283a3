from filingloop.cli import main

main()
