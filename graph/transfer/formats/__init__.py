"""One module for each format. A reader turns its source into the entries of `graph.transfer.records`."""
