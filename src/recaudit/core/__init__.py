"""What every stage shares. Nothing here imports another part of the package, but for `errors`."""
