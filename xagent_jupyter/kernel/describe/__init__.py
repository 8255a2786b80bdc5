"""Describes the kernel's variables and cells."""
