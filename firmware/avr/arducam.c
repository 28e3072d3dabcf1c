/* An ArduCAM Mini 2MP Plus: an OV2640 sensor, set up over SCCB (a kind of I2C), and a controller
   that holds one of its frames and gives it over SPI. docs/no-computer.md has the wiring. */
#include "../kibinet_board.h"

#include <avr/io.h>
#include <util/delay.h>

#include "../kibinet_link.h"
#include "ov2640_settings.h"

/* The chip's own pins for SPI, on port B, and for I2C. */
#if defined(__AVR_ATmega2560__)
enum { CS = _BV(0), SCK = _BV(1), MOSI = _BV(2), SDA = _BV(1), SCL = _BV(0) };
#define SCCB_PORT PORTD
#define SCCB_DDR DDRD
#elif defined(__AVR_ATmega1284P__)
enum { CS = _BV(4), SCK = _BV(7), MOSI = _BV(5), SDA = _BV(1), SCL = _BV(0) };
#define SCCB_PORT PORTC
#define SCCB_DDR DDRC
#else
enum { CS = _BV(2), SCK = _BV(5), MOSI = _BV(3), SDA = _BV(4), SCL = _BV(5) };
#define SCCB_PORT PORTC
#define SCCB_DDR DDRC
#endif

/* The controller's registers, and their bits. */
enum { TEST = 0x00, FIFO_CONTROL = 0x04, RESET = 0x07, BURST_READ = 0x3C, STATUS = 0x41, WRITE = 0x80 };
enum { CLEAR_DONE = 0x01, START_CAPTURE = 0x02, IN_RESET = 0x80, CAPTURE_DONE = 0x08 };
/* ArduCAM's application note gives 0x20. Its library has this, which its support says is right. */
enum { REWIND = 0x10 };

#define SENSOR_ADDRESS 0x60
#define SPI_BYTE_CYCLES 18 /* at half of the clock, which is the controller's limit of 8 MHz */
#define SCCB_STEP_US 8 /* long enough for the chip's own pull-ups to raise a line */
#define CAPTURE_TIME TICKS(900) /* at most. Usually it takes one or two frames of 67 ms */

/* SPI's flag is not polled, since kibinet_camera_read leaves it set. */
__attribute__((noinline)) static uint8_t transfer(uint8_t byte)
{
    SPDR = byte;
    __builtin_avr_delay_cycles(SPI_BYTE_CYCLES);
    return SPDR;
}

/* A command lasts until the next one starts. */
__attribute__((noinline)) static uint8_t command(uint8_t address, uint8_t value)
{
    PORTB |= CS;
    PORTB &= ~CS;
    transfer(address);
    return transfer(value);
}

__attribute__((noinline)) static void write_controller(uint8_t address, uint8_t value)
{
    command(WRITE | address, value);
    PORTB |= CS;
}

/* A line is only ever pulled low, or let go. */
#define SET_LINE(line, high)      \
    do {                          \
        if (high) {               \
            SCCB_DDR &= ~(line);  \
            SCCB_PORT |= (line);  \
        } else {                  \
            SCCB_PORT &= ~(line); \
            SCCB_DDR |= (line);   \
        }                         \
        _delay_us(SCCB_STEP_US);  \
    } while (0)

__attribute__((noinline)) static void set_data(uint8_t high)
{
    SET_LINE(SDA, high);
}

__attribute__((noinline)) static void set_clock(uint8_t high)
{
    SET_LINE(SCL, high);
}

static void send_bit(uint8_t bit)
{
    set_clock(0);
    set_data(bit);
    set_clock(1);
}

/* The ninth bit is the sensor's, and SCCB gives it no meaning. */
static void send_byte(uint8_t byte)
{
    for (uint8_t left = 9; left; left--, byte = (uint8_t)(byte << 1 | 1))
        send_bit(byte & 0x80);
}

static void write_sensor(uint8_t address, uint8_t value)
{
    set_data(0); /* while the clock is high: a start */
    send_byte(SENSOR_ADDRESS);
    send_byte(address);
    send_byte(value);
    send_bit(0);
    set_data(1); /* and a stop */
}

__attribute__((noinline)) static void wait_for_reset(void)
{
    _delay_ms(100);
}

bool kibinet_camera_init(void)
{
    PORTB |= CS;
    DDRB |= CS | SCK | MOSI;
    SPCR = _BV(SPE) | _BV(MSTR);
    SPSR = _BV(SPI2X);
    set_clock(1);
    set_data(1);
    write_controller(RESET, IN_RESET);
    wait_for_reset();
    write_controller(RESET, 0);
    wait_for_reset();
    write_controller(TEST, 0x55);
    if (command(TEST, 0) != 0x55)
        return false;
    write_sensor(BANK, SENSOR_BANK);
    write_sensor(COM7, SOFTWARE_RESET);
    wait_for_reset();
    for (const uint8_t *next = settings[0]; next != settings[0] + sizeof settings; next += 2)
        write_sensor(flash_byte(next), flash_byte(next + 1));
    return true;
}

bool kibinet_camera_capture(void)
{
    uint8_t start = (uint8_t)kibinet_board_ticks();
    write_controller(FIFO_CONTROL, CLEAR_DONE);
    write_controller(FIFO_CONTROL, START_CAPTURE);
    while (!(command(STATUS, 0) & CAPTURE_DONE)) {
        if ((uint8_t)(kibinet_board_ticks() - start) >= CAPTURE_TIME)
            return false;
        kibinet_board_sleep(kibinet_link_head);
    }
    return true;
}

void kibinet_camera_rewind(void *unused)
{
    (void)unused;
    write_controller(FIFO_CONTROL, REWIND);
    command(BURST_READ, 0); /* which leaves the frame's first byte in SPDR */
}
