"""The pages on which people read, correct and undo what the memory holds."""
