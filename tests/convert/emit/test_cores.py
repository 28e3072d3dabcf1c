"""Two cores: real threads on this computer, through each system's own calls."""

import shutil
import subprocess

import pytest

from convert.compiler import compile_model
from convert.program import Options
from convert.read import read_graph
from kibinet.hardware.boards import BOARDS
from kibinet.system.files import write_files
from tests.support.models.networks import Network
from tests.support.native import cases

MAIN = """
#include <stdio.h>
#include "model.h"

static int give_up(void *context, int8_t *to, size_t count)
{
    (void)context, (void)to, (void)count;
    return 7;
}

int main(void)
{
    static int8_t input[MODEL_INPUT_BYTES], output[MODEL_OUTPUT_BYTES];
    while (fread(input, sizeof input, 1, stdin)) {
        if (model_run_stream(give_up, NULL, output) != 7)
            return 1;
        model_run(input, output);
        fwrite(output, sizeof output, 1, stdout);
    }
    return 0;
}
"""
# The calls that the generated code makes of FreeRTOS, on POSIX threads.
FREERTOS = """
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#define portNUM_PROCESSORS 2
#define configTICK_RATE_HZ 1000
#define pdTRUE 1
#define portMAX_DELAY 0
typedef void *TaskHandle_t;
typedef unsigned TickType_t;
static sem_t notice;
static __thread int core = 1;
static void (*task)(void *);
static void *begin(void *argument) { core = 0; task(argument); return NULL; }
static int xPortGetCoreID(void) { return core; }
static TaskHandle_t xTaskGetCurrentTaskHandle(void) { sched_yield(); return core ? NULL : &notice; }
static TickType_t xTaskGetTickCount(void) { static TickType_t now; return now += 100; }
static void vTaskDelay(TickType_t ticks) { (void)ticks; }
static int uxTaskPriorityGet(TaskHandle_t handle) { return handle == NULL; }
static void ulTaskNotifyTake(int clear, int wait) { (void)clear, (void)wait; sem_wait(&notice); }
static void xTaskNotifyGive(TaskHandle_t handle) { sem_post((sem_t *)handle); }
static void xTaskCreatePinnedToCore(void (*entry)(void *), const char *name, unsigned stack,
    void *argument, int priority, TaskHandle_t *handle, int on)
{
    pthread_t thread;
    (void)name, (void)stack, (void)priority, (void)on;
    task = entry, *handle = &notice;
    sem_init(&notice, 0, 0);
    pthread_create(&thread, NULL, begin, argument);
}
"""
PICO_SDK = """
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
static pthread_t thread;
static void (*running)(void);
static void *begin(void *unused) { running(); return unused; }
void multicore_reset_core1(void) { if (running) pthread_join(thread, NULL); running = NULL; }
void multicore_launch_core1_with_stack(void (*entry)(void), uint32_t *stack, size_t bytes)
{
    (void)stack, (void)bytes;
    running = entry;
    pthread_create(&thread, NULL, begin, NULL);
}
"""


@pytest.fixture(scope="module")
def model():
    network = Network(6, 16, 8).conv(22, same=True).pool().conv(22, depthwise=True, same=True)
    return network.conv(17, (1, 1)).dense(3).model()


def run_sanitised(folder, files, flag, inputs):
    support = {"freertos/FreeRTOS.h": FREERTOS, "freertos/task.h": "", "sdk.c": PICO_SDK}
    write_files(folder, {**files, **support, "main.c": MAIN})
    flags = "-O1", "-Wall", "-Wextra", "-Werror", "-I.", "-pthread", "-fsanitize=thread", flag
    subprocess.run(["cc", *flags, "main.c", "model.c", "sdk.c"], cwd=folder, check=True)
    return subprocess.run([folder / "a.out"], input=inputs, capture_output=True, timeout=300)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("flag", ["-DMODEL_PTHREADS", "-DESP_PLATFORM", "-DPICO_ON_DEVICE=1"])
def test_threads_give_the_same_bytes_with_no_race(model, flag, tmp_path):
    files = compile_model(model, Options("cortex-m", BOARDS["pico"], cores=2)).files
    assert files["model.c"].count("on_both_cores(model_layer") == 3
    inputs, expected = cases(model, read_graph(model), 2)
    done = run_sanitised(tmp_path, files, flag, inputs)
    assert (done.returncode, done.stderr, done.stdout) == (0, b"", expected)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_sanitiser_notices_two_cores_on_one_slice(model, tmp_path):
    files = compile_model(model, Options("c", BOARDS["pico"], cores=2)).files
    files["model.c"] = files["model.c"].replace("job_slice = slice + 1", "job_slice = slice")
    inputs, _ = cases(model, read_graph(model), 2)
    assert b"data race" in run_sanitised(tmp_path, files, "-DMODEL_PTHREADS", inputs).stderr


def test_an_export_leaves_the_second_core_alone_and_the_firmware_takes_it(model):
    def takes_it(**options):
        files = compile_model(model, Options("cortex-m", BOARDS["pico"], **options)).files
        return "multicore_launch_core1" in files["model.c"]

    assert takes_it(app="generic")
    assert not (takes_it() or takes_it(library=True) or takes_it(app="generic", cores=1))
