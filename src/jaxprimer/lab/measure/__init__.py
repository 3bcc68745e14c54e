"""The clock, memory and the machine. Nothing here displays a record."""
