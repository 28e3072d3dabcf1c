/* Gives each frame of its input to the model, and writes what the model makes of it.
   A frame starts with its width and height, low byte first, its kind of pixels, and whether to
   stream it. With SPY, and --wrap=model_run_stream, the network's input is written too.
   With REWIND, each frame comes twice, for model_classify_rewindable and its finder. */
#include "model.h"

#if defined(__AVR__)
#include <avr/io.h>
#define GET() GPIOR1
#define PUT(byte) (GPIOR2 = (uint8_t)(byte))
#define STOPWATCH(running) (GPIOR0 = running)
#elif defined(__arm__) && !defined(__linux__) && !defined(__APPLE__) || defined(__riscv) || defined(__XTENSA__)
uint8_t given[1 << 20], results[1 << 16];
const uint8_t *next_given = given;
uint8_t *next_result = results;
#define GET() (*next_given++)
#define PUT(byte) (*next_result++ = (uint8_t)(byte))
#define STOPWATCH(running)
#define FRAME(bytes) next_given
#define ONCE
#else
#include <stdio.h>
#include <stdlib.h>
#define GET() get()
#define PUT(byte) putchar(byte)
#define STOPWATCH(running)
#define FRAME(bytes) whole_frame(bytes)

static uint8_t get(void)
{
    int byte = getchar();
    if (byte == EOF)
        exit(0);
    return (uint8_t)byte;
}

/* Of its exact size, so that a sanitiser sees any read past it. */
static const uint8_t *whole_frame(size_t bytes)
{
    static uint8_t *frame;
    free(frame);
    frame = (uint8_t *)malloc(bytes);
    for (size_t i = 0; i < bytes; i++)
        frame[i] = get();
    return frame;
}
#endif

static void put(const void *bytes, size_t count)
{
    for (const uint8_t *next = (const uint8_t *)bytes; count > 0; count--)
        PUT(*next++);
}

#ifdef SPY
static int (*feed)(void *, int8_t *, size_t);

static int spy(void *context, int8_t *to, size_t count)
{
    int status = feed(context, to, count);
    put(to, count);
    return status;
}

int __real_model_run_stream(int (*read)(void *, int8_t *, size_t), void *context, int8_t *output);

int __wrap_model_run_stream(int (*read)(void *, int8_t *, size_t), void *context, int8_t *output)
{
    feed = read;
    return __real_model_run_stream(spy, context, output);
}
#endif

#ifdef REWIND
static uint32_t frame_bytes, unread;

static void next_copy(void *context)
{
    (void)context;
    for (; unread > 0; unread--)
        (void)GET();
    unread = frame_bytes;
}
#endif

static int read(void *context, uint8_t *to, size_t count)
{
    (void)context;
#ifdef REWIND
    unread -= count;
#endif
    while (count--)
        *to++ = GET();
    return 0;
}

static uint16_t get_16(void)
{
    uint8_t low = GET();
    return (uint16_t)(low | GET() << 8);
}

int main(void)
{
    for (;;) {
        uint16_t width = get_16(), height = get_16();
        model_pixels pixels = (model_pixels)GET();
        bool streams = GET();
#ifdef MODEL_ONE
        static int32_t answer[MODEL_OUTPUT_BYTES];
#define STREAM() model_predict_stream(read, NULL, width, height, pixels, answer)
#define WHOLE(frame) model_predict(frame, width, height, pixels, answer)
#else
        static model_answer answer;
#define STREAM() model_classify_stream(read, NULL, width, height, pixels, &answer)
#ifdef DETECT /* the answer's index is then the number of objects */
        static model_object objects[MODEL_MAX_OBJECTS];
        model_box box = {0, 0, 0, 0};
#define WHOLE(frame) (answer.index = (uint16_t)model_detect(frame, width, height, pixels, objects, MODEL_MAX_OBJECTS))
#elif MODEL_FINDS
        model_box box = {0, 0, 0, 0};
#define WHOLE(frame) (answer = model_classify_box(frame, width, height, pixels, &box))
#else
#define WHOLE(frame) (answer = model_classify(frame, width, height, pixels))
#endif
#endif
#define BYTES(type) ((type)width * height * (pixels == MODEL_GREY ? 1 : pixels == MODEL_RGB888 ? 3 : 2))
#ifdef REWIND
        frame_bytes = BYTES(uint32_t);
        unread = 0;
#undef STREAM
#define STREAM() (model_classify_rewindable(read, next_copy, NULL, width, height, pixels, &answer), next_copy(NULL))
#endif
        STOPWATCH(1);
        if (streams)
            STREAM();
#ifdef FRAME
        else
            WHOLE(FRAME(BYTES(size_t)));
#endif
        STOPWATCH(0);
        put(&answer, sizeof answer);
#if MODEL_FINDS && !defined(MODEL_ONE)
        put(&box, sizeof box);
#endif
#ifdef ONCE
        next_given = given;
        next_result = results;
        return 0;
#endif
    }
}
