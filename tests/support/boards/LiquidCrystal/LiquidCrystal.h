/* Stands in for Arduino's LiquidCrystal, which Debian does not package. It has the calls that the
   firmware makes, and drives the pins with the same waits. */
#pragma once
#include <Arduino.h>

class LiquidCrystal {
    uint8_t pins[6]; /* RS, E, D4 to D7 */

    void nibble(uint8_t value, unsigned wait = 100)
    {
        for (uint8_t bit = 0; bit < 4; bit++)
            digitalWrite(pins[2 + bit], value >> bit & 1);
        digitalWrite(pins[1], HIGH);
        digitalWrite(pins[1], LOW);
        delayMicroseconds(wait);
    }

    void send(uint8_t value, uint8_t rs = LOW, unsigned wait = 100)
    {
        digitalWrite(pins[0], rs);
        nibble(value >> 4);
        nibble(value, wait);
    }

public:
    LiquidCrystal(uint8_t rs, uint8_t e, uint8_t d4, uint8_t d5, uint8_t d6, uint8_t d7)
        : pins{rs, e, d4, d5, d6, d7}
    {
        begin(16, 1);
    }

    void begin(uint8_t, uint8_t rows)
    {
        for (uint8_t pin : pins)
            pinMode(pin, OUTPUT);
        digitalWrite(pins[0], LOW);
        nibble(3, 4600);
        nibble(3, 4600);
        nibble(3, 250);
        nibble(2);
        send(rows > 1 ? 0x28 : 0x20);
        send(0x0C);
        send(0x01, LOW, 2100);
        send(0x06);
    }

    void setCursor(uint8_t column, uint8_t row) { send(0x80 | (0x40 * row + column)); }
    void write(uint8_t letter) { send(letter, HIGH); }
};
