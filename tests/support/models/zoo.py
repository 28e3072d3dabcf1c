"""Other people's models, by what kibinet should make of each."""

from kibinet.model.file import load_model
from tests.support.shared import shared

COMPILED = """
    armkws__ds_cnn_s_quantized ei-speedsign__trained hobby-ee446__distilled_stripped_sparse_int8
    hobby-health__model_int8 hobby-mnist__model_int8 hobby-tof__model_int8 hobby-vlp__model_int8
    hobby-zephyr__gesture_model magicwand__int8 microflow__sine mlperf__ad01_int8
    mlperf__kws_ref_model mlperf__pretrainedResnet_quant mlperf__vww_96_int8 tflm__hello_world_int8
    tflm__micro_speech_quantized tflm__person_detect tflm__simple_add_model tinymaix__cifar10_q
    tinymaix__mbnet128_0.25_q tinymaix__mnist_arduino_q tinymaix__mnist_resnet_q
    tinymaix__mnist_valid_q
""".split()  # noqa: SIM905

FLOAT = """
    ei-dino__gesture_model hobby-kinivi__keypoint_classifier hobby-mnist__model_float16
    hobby-pen__gesture_model hobby-tof__model_float32 tflm__hello_world_float tflm__magic_wand
    tinymaix__mnist_valid_f
""".split()  # noqa: SIM905

STATEFUL = ["esphome__vad", "tflm__trained_lstm_int8"]

REFUSED = {
    "armzoo__ds_cnn_quantized": ["int16"],
    "hobby-mnist__model": ["hybrid", "--calibration"],
    "hobby-prosthetic__best_model": ["REDUCE_MIN", "SELECT_V2"],
    "hobby-spresense__model_int8": ["RandomFlip", "Move data augmentation out"],
    "mlperf__kws_ref_model_float32": ["hybrid", "--calibration"],
    "tflm__audio_preprocessor_int8": ["Signal operators"],
    "tflm__keyword_scrambled_8bit": ["an SVDF layer", "int16"],
    "tflm__person_detect_vela": ["Ethos-U", "before Vela"],
}


def zoo_path(name):
    return shared(f"models/zoo/{name}.tflite")


def zoo_model(name):
    return load_model(zoo_path(name))
