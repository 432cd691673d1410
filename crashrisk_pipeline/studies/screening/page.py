from crashrisk_pipeline.reports import Page


def build_page(db, project, settings):
    return Page("Where the network is dangerous", "")
