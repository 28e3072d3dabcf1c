/* Answers the host's requests, feeding the network straight from the serial line. */
#if !__has_include("kibinet_config.h")
#error "There is no model to build yet. Run: python -m convert asl --target avr"
#else

#include <string.h>

#include "kibinet_app.h"
#include "kibinet_link.h"

#include MODEL_HEADER

#if STATE_BYTES
#define STATEFUL 1
#else
#define STATEFUL 0
#endif

static int8_t output[OUTPUT_BYTES];

static const uint8_t hello[] IN_FLASH = {
    LINK_VERSION, APP,
    PROFILED * LINK_PROFILED | STATEFUL * LINK_STATEFUL | (NATIVE_USB ? 0 : LINK_SETS_BAUD),
    LINK_WINDOW, MODEL_IDENTITY,
};

#if APP_HAS_LCD
/* The same rule as Card.decide on the host: the first of the greatest, if it is great enough. */
static uint16_t decide(void)
{
    uint16_t index = APP_UNSURE;
    int16_t best = THRESHOLD_LEVEL - 1;
    for (uint16_t i = 0; i < OUTPUT_BYTES; i++) {
        if (output[i] > best) {
            best = output[i];
            index = i;
        }
    }
    return index == BACKGROUND_CLASS ? APP_UNSURE : index;
}

/* Never inlined, so that the text is not on the stack while the network runs. */
__attribute__((noinline)) static void show(bool to_host)
{
    char text[LCD_CHARACTERS];
    memset(text, ' ', sizeof text);
    kibinet_app_draw(text);
    kibinet_lcd_show(text);
    if (to_host)
        kibinet_link_write(text, sizeof text);
}
#endif

static size_t unread; /* of the input */

static int read_input(void *context, int8_t *to, size_t count)
{
    kibinet_board_computing(false);
    int broken = kibinet_link_read(context, to, count);
    /* A model changes its state only after its last read, so that read waits for the CRC. */
    if (STATEFUL && !broken && !(unread -= count))
        broken = !kibinet_link_intact();
    kibinet_board_computing(true);
    return broken;
}

/* Says which of the ESP32-S3's kernels ran, in the form of a step. */
static void report_pie(void)
{
#if TESTS_PIE
    const uint16_t step[] = {LINK_PIE_REPORT, PIE_VERDICTS, 0, 0};
    kibinet_link_begin(LINK_STEP, 0);
    kibinet_link_write(step, sizeof step);
    kibinet_link_end();
#endif
}

static bool run_model(int8_t *result)
{
    kibinet_board_computing(true);
    int broken = MODEL_RUN_STREAM(read_input, NULL, result);
    kibinet_board_computing(false);
    if (PROFILED)
        kibinet_profile_finish();
    report_pie();
    return !broken;
}

/* LINK_HELLO and LINK_BAUD differ only in bit 0. */
static bool is_greeting(uint8_t kind)
{
    return (kind | 1) == LINK_BAUD || (STATEFUL && kind == LINK_RESET);
}

/* Takes the rest of a request. Gives its kind if all is well, or else the kind of a refusal. */
#if STATEFUL
static uint8_t serve(uint8_t kind, uint8_t tag)
{
    static bool was_reset;
    static uint8_t last_tag;
    /* A damaged run may write outputs, and `output` may yet be asked for again. */
    static int8_t fresh[OUTPUT_BYTES];

    if (!is_greeting(kind) && was_reset && tag != last_tag) {
        unread = INPUT_BYTES;
        if (!run_model(fresh))
            return LINK_DAMAGED;
        memcpy(output, fresh, sizeof output);
        last_tag = tag;
    } else if (!kibinet_link_skip()) {
        return LINK_DAMAGED;
    } else if (kind == LINK_RESET) {
        MODEL_RESET();
        was_reset = true;
        last_tag = 0;
    }
    return was_reset || is_greeting(kind) ? kind : LINK_RESTARTED;
}
#else
static uint8_t serve(uint8_t kind, uint8_t tag)
{
    (void)tag;
    return (is_greeting(kind) || run_model(output)) && kibinet_link_intact() ? kind : LINK_DAMAGED;
}
#endif

static void answer(void)
{
    static struct { uint8_t kind, tag; } request;
    bool begun = !kibinet_link_read(NULL, (int8_t *)&request, sizeof request);
    uint8_t kind = begun ? serve(request.kind, request.tag) : LINK_DAMAGED;
    if (kind == LINK_DAMAGED || (STATEFUL && kind == LINK_RESTARTED)) {
        kibinet_link_begin(kind, 0);
        return;
    }
    if (kind == LINK_BAUD)
        kibinet_board_set_baud(request.tag);
    kibinet_link_begin(kind, request.tag);
    if (is_greeting(kind)) {
        for (uint8_t i = 0; i < sizeof hello; i++)
            kibinet_link_put(flash_byte(&hello[i]));
    } else {
        kibinet_link_write(output, sizeof output);
    }
#if APP_HAS_LCD
    if (!is_greeting(kind))
        kibinet_app_see(decide(), kind);
    show(true);
#endif
}

#ifdef MODEL_CLASSIFY
typedef enum { SEEN, MISSED, NO_CAMERA } look_result;

#ifdef __AVR__
#define CAMERA_ADVICE "Check its wires."

/* A frame takes most of a second. It is given up for a host, who would not wait so long. */
static int read_frame(void *unused, uint8_t *to, size_t count)
{
    (void)unused;
    kibinet_camera_read(to, (uint8_t)count);
    return kibinet_link_has_input();
}

static look_result look(MODEL_ANSWER *seen)
{
    if (!kibinet_camera_capture())
        return NO_CAMERA;
    int given_up = MODEL_CLASSIFY(
        read_frame, kibinet_camera_rewind, NULL, CAMERA_WIDTH, CAMERA_HEIGHT, CAMERA_PIXELS, seen);
    return given_up ? MISSED : SEEN;
}
#else
#define CAMERA_ADVICE "Check its ribbon"

static look_result look(MODEL_ANSWER *seen)
{
    const uint8_t *frame = kibinet_camera_frame();
    if (frame)
        *seen = MODEL_CLASSIFY(frame, CAMERA_WIDTH, CAMERA_HEIGHT, CAMERA_PIXELS);
    return frame ? SEEN : MISSED;
}
#endif

__attribute__((noinline)) static void show_no_camera(void)
{
    static const char words[] IN_FLASH = "No camera found." CAMERA_ADVICE;
    char text[LCD_CHARACTERS];
    for (uint8_t i = 0; i < sizeof text; i++)
        text[i] = (char)flash_byte(&words[i]);
    kibinet_lcd_show(text);
}

/* The board's own camera stands in for the host, until a host speaks. */
static void play_alone(bool has_host)
{
    static bool is_set_up, is_off;
    if ((is_off |= has_host))
        return;
    MODEL_ANSWER seen;
    is_set_up = is_set_up || kibinet_camera_init();
    look_result result = is_set_up ? look(&seen) : NO_CAMERA;
    if (result == NO_CAMERA) {
        is_off = true;
        show_no_camera();
    } else if (result == SEEN) {
        kibinet_app_see(seen.accepted ? seen.index : APP_UNSURE, LINK_VIDEO);
        show(false);
    }
}
#endif

int FIRMWARE_MAIN(void)
{
    kibinet_board_init();
#if APP_HAS_LCD
    kibinet_lcd_init();
    show(false);
#endif
    for (;;) {
        uint8_t event = kibinet_link_listen();
        if (event == LINK_PACKET) {
            answer();
            kibinet_link_end();
        }
#if APP_HAS_LCD
        bool digit = event >= '0';
        if (digit)
            kibinet_app_see(event - '0', LINK_PHOTO);
        if (kibinet_app_tick() || digit)
            show(false);
#endif
#ifdef MODEL_CLASSIFY
        play_alone(event == LINK_PACKET);
#endif
    }
}

#endif
