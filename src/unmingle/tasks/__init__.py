"""What users ask for, on recordings of any length: checks, blocks, channels and rates around the methods."""
