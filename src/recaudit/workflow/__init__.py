"""What the rules need to know: commands, digests of the code, and resources."""
