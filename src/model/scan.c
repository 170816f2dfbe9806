#include "model/scan.h"

size_t grid_step(struct grid grid, int64_t time_ns)
{
	size_t low = 0, high = grid.steps;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (grid.edges[middle] <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}
