"""Where requests go: Gemini through the SDK, or the offline stand-in beneath it."""
