from memory_project.cli import main

main()
