def write_report(path, record):
    path.write_text("")
