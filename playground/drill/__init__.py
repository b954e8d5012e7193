"""Drills: giving a program replies that Gemini really can give, and judging what it does next."""
