from tests.fetching.sites import sites as sites
