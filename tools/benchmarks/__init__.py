"""The sections of tools/speed. Each is a function of a Runner, and prints Markdown."""
