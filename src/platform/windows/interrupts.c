/* Ctrl-C, Ctrl-Break and the closing of the console. */
#include "platform/process.h"
#include "platform/windows/win32.h"

#include <stdatomic.h>

static atomic_uint interrupts;
static _Atomic(HANDLE) alarm_bell;

static BOOL WINAPI count_interrupt(DWORD event) {
    atomic_fetch_add(&interrupts, 1);
    SetEvent(atomic_load(&alarm_bell));
    /* When the console closes, the process ends as soon as this returns, and else has a few seconds to tidy up. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

void interrupts_catch(void) {
    if (interrupts_are_caught())
        return;
    atomic_store(&alarm_bell, CreateEventW(NULL, FALSE, FALSE, NULL));
    SetConsoleCtrlHandler(count_interrupt, TRUE);
}

bool interrupts_are_caught(void) {
    return atomic_load(&alarm_bell);
}

unsigned interrupts_caught(void) {
    return atomic_load(&interrupts);
}

void sleep_ms(unsigned milliseconds) {
    if (interrupts_are_caught())
        WaitForSingleObject(atomic_load(&alarm_bell), milliseconds);
    else
        Sleep(milliseconds);
}
