"""The pages that describe the data itself, and that every report has."""
