def street_sites(db, basis, years):
    return None
