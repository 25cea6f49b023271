// The C half of Jni.java.

#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define JNI(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(type, name, ...) JNIEXPORT type JNICALL Java_Jni_##name(JNIEnv *env, jclass cls, ##__VA_ARGS__)

static JavaVM *machine;
static jclass owner;
static jweak weak;

static jint twice(JNIEnv *env, jclass cls, jint value) { return 2 * value; }

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    machine = vm;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    owner = JNI(NewGlobalRef, JNI(FindClass, "Jni"));
    JNINativeMethod method = {"registered", "(I)I", twice};
    return JNI(RegisterNatives, owner, &method, 1) == JNI_OK ? JNI_VERSION_1_8 : JNI_ERR;
}

NATIVE(jint, over_1loaded__I, jint value) { return 1; }
NATIVE(jint, over_1loaded___3Ljava_lang_String_2, jobjectArray values) { return 2; }
NATIVE(jbyte, narrow, jint value) { return (jbyte)value; }
NATIVE(jfloat, half, jfloat value) { return value / 2; }

#define MANY "(ZBCSIJFDLjava/lang/Object;FDFDFDFDIJ)Ljava/lang/String;"

static jobject call_with_list(JNIEnv *env, jclass cls, jmethodID method, ...) {
    va_list list;
    va_start(list, method);
    jobject result = JNI(CallStaticObjectMethodV, cls, method, list);
    va_end(list);
    return result;
}

NATIVE(jobjectArray, passOn, jboolean z, jbyte b, jchar c, jshort s, jint i, jlong j, jfloat f, jdouble d, jobject l,
       jfloat f2, jdouble d2, jfloat f3, jdouble d3, jfloat f4, jdouble d4, jfloat f5, jdouble d5, jint i2, jlong j2) {
    jmethodID many = JNI(GetStaticMethodID, cls, "many", MANY);
    jvalue all[] = {{.z = z},  {.b = b},  {.c = c},  {.s = s},  {.i = i},  {.j = j},  {.f = f},
                    {.d = d},  {.l = l},  {.f = f2}, {.d = d2}, {.f = f3}, {.d = d3}, {.f = f4},
                    {.d = d4}, {.f = f5}, {.d = d5}, {.i = i2}, {.j = j2}};
#define ALL z, b, c, s, i, j, f, d, l, f2, d2, f3, d3, f4, d4, f5, d5, i2, j2
    jobjectArray results = JNI(NewObjectArray, 3, JNI(FindClass, "java/lang/String"), NULL);
    JNI(SetObjectArrayElement, results, 0, JNI(CallStaticObjectMethod, cls, many, ALL));
    JNI(SetObjectArrayElement, results, 1, call_with_list(env, cls, many, ALL));
    JNI(SetObjectArrayElement, results, 2, JNI(CallStaticObjectMethodA, cls, many, all));
    return results;
}

NATIVE(jstring, objects) {
    jclass base = JNI(FindClass, "Jni$Base"), derived = JNI(FindClass, "Jni$Derived");
    jobject object = JNI(NewObject, derived, JNI(GetMethodID, derived, "<init>", "(BD)V"), -3, 1.5);
    jmethodID scale = JNI(GetMethodID, base, "scale", "(F)D");
    jfieldID small = JNI(GetFieldID, derived, "small", "B"), real = JNI(GetFieldID, derived, "real", "D");
    jfieldID count = JNI(GetStaticFieldID, base, "count", "J");
    JNI(SetDoubleField, object, real, JNI(GetDoubleField, object, real) * JNI(GetByteField, object, small));
    JNI(SetStaticLongField, base, count, JNI(GetStaticLongField, base, count) + 1);
    char text[100];
    snprintf(text, sizeof text, "%g %g %ld %d %d %d", JNI(CallDoubleMethod, object, scale, 2.0f),
             JNI(CallNonvirtualDoubleMethod, object, base, scale, 2.0f), (long)JNI(GetStaticLongField, base, count),
             JNI(IsSameObject, JNI(GetSuperclass, derived), base), JNI(IsAssignableFrom, base, derived),
             JNI(FromReflectedMethod, JNI(ToReflectedMethod, base, scale, JNI_FALSE)) == scale);
    return JNI(NewStringUTF, text);
}

NATIVE(jstring, strings, jstring text) {
    const char *utf = JNI(GetStringUTFChars, text, NULL);
    const jchar *units = JNI(GetStringCritical, text, NULL);
    jchar first = units[0];
    JNI(ReleaseStringCritical, text, units);
    char part[20], all[100];
    JNI(GetStringUTFRegion, text, 1, 2, part);
    snprintf(all, sizeof all, "%s %zu %d %d %x %s", utf, strlen(utf), JNI(GetStringUTFLength, text),
             JNI(GetStringLength, text), first, part);
    JNI(ReleaseStringUTFChars, text, utf);
    return JNI(NewStringUTF, all);
}

NATIVE(void, releaseModes, jlongArray array) {
    jlong *copy = JNI(GetLongArrayElements, array, NULL);
    copy[0] = 10;
    JNI(ReleaseLongArrayElements, array, copy, JNI_COMMIT);
    copy[1] = 20;
    JNI(ReleaseLongArrayElements, array, copy, JNI_ABORT);
    jlong last = 30;
    JNI(SetLongArrayRegion, array, 2, 1, &last);
}

// Other threads collect while this one writes through the pointer.
NATIVE(void, fillCritically, jintArray array, jint value) {
    jsize length = JNI(GetArrayLength, array);
    volatile jint *elements = JNI(GetPrimitiveArrayCritical, array, NULL);
    for (int round = 0; round < 200; round++)
        for (int index = 0; index < length; index++) elements[index] += value;
    JNI(ReleasePrimitiveArrayCritical, array, (void *)elements, 0);
}

NATIVE(void, fail, jint how) {
    jbyte bytes[4];
    switch (how) {
    case 0: JNI(ThrowNew, JNI(FindClass, "java/io/IOException"), "from C"); break;
    case 1: JNI(FindClass, "no/Such"); break;
    case 2: JNI(GetByteArrayRegion, JNI(NewByteArray, 2), 1, 2, bytes); break;
    case 3: JNI(SetObjectArrayElement, JNI(NewObjectArray, 1, cls, NULL), 0, cls); break;
    case 4: JNI(AllocObject, JNI(FindClass, "java/lang/Runnable")); break;
    case 5: JNI(GetMethodID, cls, "absentMethod", "()V"); break;
    case 6: {
        jobject text = JNI(NewStringUTF, "x");
        JNI(CallStaticVoidMethod, cls, JNI(GetStaticMethodID, cls, "thrower", "()V"));
        JNI(DeleteLocalRef, text);
        JNI(PushLocalFrame, 4);
        JNI(PopLocalFrame, NULL);
        jthrowable caught = JNI(ExceptionOccurred);
        JNI(ExceptionClear);
        if (!JNI(ExceptionCheck)) JNI(Throw, caught);
    }
    }
}

NATIVE(jobject, locals) {
    jmethodID collect = JNI(GetStaticMethodID, cls, "collect", "()V");
    jobject outer = JNI(NewStringUTF, "outer");
    for (int round = 0; round < 100000; round++) {
        JNI(PushLocalFrame, 2);
        JNI(DeleteLocalRef, JNI(NewStringUTF, "inner"));
        JNI(NewByteArray, 100);
        jobject kept = JNI(PopLocalFrame, JNI(NewLocalRef, outer));
        JNI(DeleteLocalRef, outer);
        outer = kept;
    }
    // Deleting the older of two references must not use up the table.
    jobject first = outer;
    int reuses = 0;
    for (int round = 0; round < 1000; round++) {
        jobject next = JNI(NewLocalRef, outer);
        JNI(DeleteLocalRef, outer);
        outer = next;
        reuses += next == first;
    }
    JNI(CallStaticVoidMethod, cls, collect);
    return reuses ? outer : NULL;
}

NATIVE(jint, holdWeakly, jobject object) {
    weak = JNI(NewWeakGlobalRef, object);
    return 100 * JNI(GetObjectRefType, object) + 10 * JNI(GetObjectRefType, owner) + JNI(GetObjectRefType, weak);
}

NATIVE(jobject, weaklyHeld) { return weak; }

NATIVE(jobject, reverse, jobject buffer) {
    static char reversed[4];
    char *bytes = JNI(GetDirectBufferAddress, buffer);
    jlong size = JNI(GetDirectBufferCapacity, buffer);
    for (int index = 0; index < size; index++) reversed[index] = bytes[size - 1 - index];
    return JNI(NewDirectByteBuffer, reversed, size);
}

// Leaves with a monitor held, which detaching must release.
static void *visit(void *lock) {
    JNIEnv *env;
    if ((*machine)->GetEnv(machine, (void **)&env, JNI_VERSION_1_8) != JNI_EDETACHED) return NULL;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "visitor", NULL};
    sigset_t blocked;
    sigfillset(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    (*machine)->AttachCurrentThreadAsDaemon(machine, (void **)&env, &arguments);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (sigismember(&blocked, SIGSEGV)) JNI(FatalError, "a null check would end the process");
    JNI(MonitorEnter, lock);
    jclass found = JNI(FindClass, "Jni");
    JNI(CallStaticVoidMethod, found, JNI(GetStaticMethodID, found, "visited", "(Ljava/lang/Object;)V"), lock);
    (*machine)->DetachCurrentThread(machine);
    return NULL;
}

NATIVE(void, visitFromThreads, jobject lock) {
    pthread_t threads[4];
    jobject shared = JNI(NewGlobalRef, lock);
    for (int index = 0; index < 4; index++) pthread_create(&threads[index], NULL, visit, shared);
    for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
    JNI(DeleteGlobalRef, shared);
}

NATIVE(void, recurse) { JNI(CallStaticVoidMethod, cls, JNI(GetStaticMethodID, cls, "recurse", "()V")); }

NATIVE(void, crash) { *(volatile int *)8 = 1; }
