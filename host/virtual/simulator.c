/* Runs one AVR in simavr for avr.py. simavr is under the GPL, so it is linked into this small
   program on the user's computer, and never into Python.

   Arguments: CPU, clock in Hz, the LCD's control and data ports, reset address, EEPROM seed,
   and the cycles from the chip's first byte until the host's reaction arrives through USB.
   Commands, one to a line:
       flash STATIC_BYTES HEX the RAM that the variables take, and the program
       reset
       camera CS SDA SCL      connects one to SPI and to these pins, such as B2
       run CYCLE BAUD [HEX]   send the bytes; run until that cycle, or until the chip has answered
   Reports, the last of which ends each command:
       byte VALUE
       pins CYCLE VALUE       the LCD's: RS in bit 0, E in bit 1, the data in bits 4 to 7
       camera CYCLE VALUE UNREAD   its pins, from bit 0; and the answers that CS has cut off
       spi CYCLE BYTE SPCR SPSR DDRB   then it waits for a line of HEX: the answers to this byte
                              and to those that follow it
       early                  SPDR was used in the middle of a byte
       crashed STACK_BYTES
       done CYCLE MODEL_CYCLES STACK_BYTES */
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <simavr/sim_avr.h>

#include <simavr/avr_eeprom.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>

#define GPIOR0 0x3E /* not 0 while the firmware is in the network */
#define DDRB 0x24
#define SPCR 0x4C
#define SPSR 0x4D
#define SPDR 0x4E
#define BITS_PER_BYTE 10
#define BAUD_TOLERANCE 0.04
#define QUEUE_BYTES 65536

static avr_t *avr;
static avr_uart_t *uart;
static FILE *reports;

static uint8_t queue[QUEUE_BYTES]; /* on their way to the chip */
static size_t queued, delivered;
static unsigned baud;

static avr_cycle_count_t deadline, model_cycles, usb_turn;
static unsigned lowest_stack;
static uint8_t pins, camera_pins = 7;

static char *answer_line;
static const char *answers = ""; /* to SPI's next bytes */
static uint8_t answer;
static avr_cycle_count_t spi_done;

static unsigned chip_byte_cycles(void)
{
    unsigned divisor = avr_regbit_get(avr, uart->ubrrl) | avr_regbit_get(avr, uart->ubrrh) << 8;
    return BITS_PER_BYTE * (divisor + 1) * (avr_regbit_get(avr, uart->u2x) ? 8 : 16);
}

static unsigned host_byte_cycles(void)
{
    return BITS_PER_BYTE * avr->frequency / baud;
}

/* A byte as the other end hears it: mangled, unless the two agree on the rate. */
static uint8_t as_heard(uint8_t byte)
{
    double ratio = (double)chip_byte_cycles() / host_byte_cycles();
    uart->cycles_per_byte = chip_byte_cycles(); /* simavr adds a parity bit that is not there */
    return ratio > 1 - BAUD_TOLERANCE && ratio < 1 + BAUD_TOLERANCE ? byte : byte | 0xE0;
}

static avr_cycle_count_t deliver(avr_t *unused, avr_cycle_count_t now, void *context)
{
    avr_raise_irq(uart->io.irq + UART_IRQ_INPUT, as_heard(queue[delivered++ % QUEUE_BYTES]));
    return delivered < queued ? now + host_byte_cycles() : 0;
}

/* A sleeping chip skips to the next timer, so there must be one at the deadline, and one after. */
static avr_cycle_count_t wake(avr_t *unused, avr_cycle_count_t now, void *context)
{
    return now + 2;
}

static void set_deadline(avr_cycle_count_t cycle)
{
    deadline = cycle;
    avr_cycle_timer_register(avr, cycle - avr->cycle, wake, NULL);
}

static void on_byte(avr_irq_t *irq, uint32_t byte, void *context)
{
    fprintf(reports, "byte %u\n", as_heard(byte));
    avr_cycle_count_t heard = avr->cycle + chip_byte_cycles() + usb_turn;
    if (heard < deadline)
        set_deadline(heard);
}

static void on_pin(avr_irq_t *irq, uint32_t level, void *bit)
{
    uint8_t before = pins, mask = 1 << (uintptr_t)bit;
    pins = level & 1 ? pins | mask : pins & ~mask;
    if (pins != before)
        fprintf(reports, "pins %llu %u\n", (unsigned long long)avr->cycle, pins);
}

static void on_camera_pin(avr_irq_t *irq, uint32_t level, void *bit)
{
    uint8_t before = camera_pins, mask = 1 << (uintptr_t)bit;
    camera_pins = level & 1 ? camera_pins | mask : camera_pins & ~mask;
    if (camera_pins == before)
        return;
    size_t unread = mask == 1 ? strlen(answers) / 2 : 0;
    answers += 2 * unread;
    fprintf(reports, "camera %llu %u %zu\n", (unsigned long long)avr->cycle, camera_pins, unread);
}

static void watch_pin(char port, int number, avr_irq_notify_t notify, uintptr_t bit)
{
    avr_irq_t *pin = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), number);
    pin->flags &= ~IRQ_FLAG_FILTERED; /* simavr remembers levels across a reset */
    avr_irq_register_notify(pin, notify, (void *)bit);
}

/* The stack pointer is written a half at a time, and means nothing in between. */
static bool writes_stack_half(avr_flashaddr_t pc, unsigned address)
{
    unsigned opcode = avr->flash[pc] | avr->flash[pc + 1] << 8, io = address - 0x20;
    return (opcode & 0xFE0F) == (0xB800 | (io & 0x30) << 5 | (io & 0x0F));
}

static void run(avr_cycle_count_t until)
{
    static bool half_written;
    if (delivered < queued && !avr_cycle_timer_status(avr, deliver, NULL))
        avr_cycle_timer_register(avr, 1, deliver, NULL);
    set_deadline(until);
    while (avr->cycle < deadline) {
        avr_cycle_count_t before = avr->cycle;
        bool in_model = avr->data[GPIOR0] && !avr->interrupts.running_ptr;
        half_written ^= writes_stack_half(avr->pc, R_SPH) || writes_stack_half(avr->pc, R_SPL);
        int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed) {
            fprintf(reports, "crashed %u\n", avr->ramend - lowest_stack);
            exit(1);
        }
        if (in_model)
            model_cycles += avr->cycle - before;
        unsigned stack = avr->data[R_SPL] | avr->data[R_SPH] << 8;
        if (stack < lowest_stack && !half_written)
            lowest_stack = stack;
    }
}

static bool next_byte(const char **hex, uint8_t *byte)
{
    char digits[3] = {0};
    if (strnlen(*hex, 2) < 2)
        return false;
    *byte = strtoul(memcpy(digits, *hex, 2), NULL, 16);
    *hex += 2;
    return true;
}

static uint8_t read_spi(avr_t *unused, avr_io_addr_t address, void *context)
{
    if (avr->cycle < spi_done)
        fputs("early\n", reports);
    return answer;
}

/* simavr's own SPI takes the same time at any rate. A real byte takes two cycles over its bits. */
static void write_spi(avr_t *unused, avr_io_addr_t address, uint8_t byte, void *context)
{
    static const unsigned dividers[] = {4, 16, 64, 128};
    static size_t size;
    read_spi(avr, address, context);
    spi_done = avr->cycle + 8 * (dividers[avr->data[SPCR] & 3] >> (avr->data[SPSR] & 1)) + 2;
    if (next_byte(&answers, &answer))
        return;
    fprintf(reports, "spi %llu %u %u %u %u\n", (unsigned long long)avr->cycle, byte,
            avr->data[SPCR], avr->data[SPSR], avr->data[DDRB]);
    fflush(reports);
    if (getline(&answer_line, &size, stdin) <= 0)
        exit(0);
    answers = answer_line;
    next_byte(&answers, &answer);
}

static void connect_camera(const char *names)
{
    for (uintptr_t bit = 0; bit < 3; bit++, names += 3)
        watch_pin(names[0], names[1] - '0', on_camera_pin, bit);
    avr->io[AVR_DATA_TO_IO(SPDR)].r.c = read_spi;
    avr->io[AVR_DATA_TO_IO(SPDR)].w.c = write_spi;
}

static void obey(const char *line)
{
    unsigned long long until;
    unsigned static_bytes; /* not needed where the stack pointer is watched */
    int skip;
    uint8_t byte;
    if (sscanf(line, "flash %u %n", &static_bytes, &skip) == 1) {
        line += skip;
        for (uint32_t address = 0; next_byte(&line, &byte); address++)
            avr_loadcode(avr, &byte, 1, address);
    } else if (sscanf(line, "run %llu %u %n", &until, &baud, &skip) == 2) {
        for (line += skip; next_byte(&line, &byte);)
            queue[queued++ % QUEUE_BYTES] = byte;
        run(until);
    } else if (strncmp(line, "camera ", 7) == 0) {
        connect_camera(line + 7);
    } else {
        avr_reset(avr);
        avr->interrupts.running_ptr = 0;
        pins = 0;
    }
    fprintf(reports, "done %llu %llu %u\n", (unsigned long long)avr->cycle,
            (unsigned long long)model_cycles, avr->ramend - lowest_stack);
    fflush(reports);
}

static void skip_sleep(avr_t *unused, avr_cycle_count_t cycles) {}

static void keep_quiet(avr_t *unused, int level, const char *format, va_list arguments) {}

int main(int count, char **arguments)
{
    reports = fdopen(dup(STDOUT_FILENO), "w");
    if (count != 7 || !freopen("/dev/null", "w", stdout)) /* where simavr chatters */
        return 2;
    avr_global_logger_set(keep_quiet);
    if (!(avr = avr_make_mcu_by_name(arguments[1])))
        return 2;
    avr_init(avr);
    avr->frequency = atoi(arguments[2]);
    avr->pc = avr->reset_pc = atoi(arguments[4]);
    usb_turn = atoi(arguments[6]);
    avr->sleep = skip_sleep;
    lowest_stack = avr->ramend;
    /* Real RAM does not start as zeros. */
    memset(avr->data + avr->ioend + 1, 0xA5, avr->ramend - avr->ioend);

    uint16_t seed = atoi(arguments[5]);
    avr_eeprom_desc_t eeprom = {.ee = (uint8_t *)&seed, .size = sizeof seed};
    avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &eeprom);

    for (avr_io_t *io = avr->io_port; io; io = io->next)
        if (io->irq_ioctl_get == AVR_IOCTL_UART_GETIRQ('0'))
            uart = (avr_uart_t *)io;
    uart->flags = 0; /* no echo, and no real sleep while the chip polls */
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUTPUT, on_byte, NULL);
    for (int bit = 0; bit < 8; bit++)
        if (bit < 2 || bit >= 4)
            watch_pin(arguments[3][bit >= 4], bit, on_pin, bit);

    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;)
        obey(line);
    return 0;
}
