"""The search for short laws in wide tables. docs/relations.md describes the method."""
