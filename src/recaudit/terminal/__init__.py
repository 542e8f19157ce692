"""The `recaudit` command."""
