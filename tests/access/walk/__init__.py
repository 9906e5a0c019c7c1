"""Every route and tool, tried by every kind of caller. A new one needs a line in the list of its door."""
