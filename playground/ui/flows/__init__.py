"""What each action does: it asks the user what it needs, and calls the engine. Each is imported when first used."""
