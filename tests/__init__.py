"""A folder for each subject. They are packages of this one, so `io` and `sparse` hide no other module."""
