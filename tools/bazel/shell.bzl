"""For the rules that write shell scripts."""

def quote(text):
    return "'" + text.replace("'", "'\\''") + "'"
