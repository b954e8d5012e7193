"""The four dialogs that every flow is made of: a menu, a form, an editor and a viewer."""
