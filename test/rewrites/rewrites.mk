SEED = 1

.PHONY: test-rewrites bench-rewrites

test-rewrites:
	$(FULL_SPEED) go test ./test/rewrites -count=1 -timeout 2h -v -run GeneratedQueries -queries 1000 -seed $(SEED)

bench-rewrites:
	$(FULL_SPEED) go test ./test/rewrites -timeout 1h -run '^$$' -bench . -benchtime 3x
