"""Users' own tables, and exports."""
