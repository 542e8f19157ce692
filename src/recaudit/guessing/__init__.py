"""What `recaudit init` makes of files, from their names and values, as a commented config."""
