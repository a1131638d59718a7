"""The signature database for people: listed, searched and worded without a log. The command and the site share it."""
