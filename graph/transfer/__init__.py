"""Moving a memory in and out: imports from other systems, and exports."""
