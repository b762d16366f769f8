#include "work.h"
#include <nvtx3/nvToolsExt.h>

int main(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    char text[] = "registered";
    nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, text);
    text[0] = 0;

    nvtxRangePushA("outer");
#pragma omp parallel num_threads(2)
    nvtxRangePushW(L"océan"), work(50), nvtxRangePop();
    /* Each domain has a stack of its own. */
    nvtxDomainRangePushEx(domain, &event);
    work(50);
    nvtxRangePop();
    work(100);
    nvtxDomainRangePop(nvtxDomainCreateW(L"solver"));

    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = "extended";
    nvtxRangePushEx(&event), nvtxRangePop();
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartA("started"));
    work(100);
    return 0;
}
