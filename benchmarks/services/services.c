// The C half of Services.java.

#include <jni.h>

#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)

JNIEXPORT jint Java_Services_same(JNIEnv *env, jclass cls, jint value) { return value; }

JNIEXPORT jint Java_Services_readPinned(JNIEnv *env, jclass cls, jintArray array) {
    jint *elements = JNI(GetPrimitiveArrayCritical, array, NULL), first = elements[0];
    JNI(ReleasePrimitiveArrayCritical, array, elements, 0);
    return first;
}

JNIEXPORT jint Java_Services_callBack(JNIEnv *env, jclass cls, jint count) {
    jmethodID twice = JNI(GetStaticMethodID, cls, "twice", "(I)I");
    jint sum = 0;
    while (count--) sum ^= JNI(CallStaticIntMethod, cls, twice, count);
    return sum;
}

int repeat(int (*function)(int), int count) {
    int sum = 0;
    while (count--) sum ^= function(count);
    return sum;
}
