"""What pytest imports in every run. It has the distribution's name, since a project may have a `playground` too."""
