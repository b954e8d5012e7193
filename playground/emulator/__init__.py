"""Answering in Gemini's place: a gate that refuses, a source that decides the reply, and a dialect that writes it."""
