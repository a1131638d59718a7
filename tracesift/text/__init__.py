"""What every stage needs to search text and to word a sentence."""
