/* Makes the runtime start the driver, and prints the outcome. */
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void)
{
    puts(cudaGetErrorName(cudaFree(NULL)));
    return 0;
}
