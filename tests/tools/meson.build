executable('feed', 'feed.c', dependencies: core)
